import { Anchor } from "@mantine/core";
import { Link, useParams } from "react-router";

import { useCatalog, useViewer } from "../api/client";
import { Loaded } from "../common/Loaded";
import { Page } from "../common/Page";
import { Problem } from "../common/Problem";
import { StatusBadge } from "../common/StatusBadge";
import { withWarning } from "../common/text";
import { formatTime } from "../common/time";
import { Distributions } from "../results/Distributions";
import { Setup, Tables } from "../results/Tables";
import { Downloads } from "./Downloads";
import { JobLog } from "./JobLog";
import { JobProgress } from "./JobProgress";
import { Profile } from "./Profile";
import { Reproduce } from "./Reproduce";
import { RunError } from "./RunError";
import { useJob } from "./useJob";

export default function RunPage() {
  const { position } = useParams();
  const { id, title, query, runs, shown } = useJob(Number(position));
  const { token } = useViewer();
  const run = runs.find((candidate) => String(candidate.position) === position);
  const target = useCatalog().data?.targets.find(({ name }) => name === run?.target);
  const isBuilt = run?.status !== "imported" && target?.capabilities.includes("toolchain");
  const facts = run && [
    run.target,
    isBuilt && `${run.toolchain.compiler} ${run.toolchain.flags}`,
    run.finished_at && formatTime(run.finished_at),
  ];
  return (
    <Page
      title={run ? withWarning(run.implementation, run.facts.warning) : "Run"}
      about={
        <>
          <Anchor component={Link} to="../.." relative="path" inherit>
            {title}
          </Anchor>
          {facts?.filter(Boolean).map((fact) => ` · ${fact}`)}
        </>
      }
      actions={<div role="status">{run && <StatusBadge status={run.status} size="lg" />}</div>}
    >
      <Loaded query={query}>
        {(job) =>
          run ? (
            <>
              {!run.finished_at && <JobProgress job={job} />}
              <RunError run={run} />
              <Loaded query={shown}>{({ tables }) => <Tables tables={tables} />}</Loaded>
              <Profile runs={[run]} all={runs} />
              {target?.noisy && run.finished_at && <Distributions runs={[run.id!]} />}
              {token && <Downloads runs={[run]} />}
              <Setup tables={shown.data?.tables ?? []} />
              {token && !job.imported_from && (
                <>
                  <Reproduce jobId={id} position={run.position} />
                  <JobLog jobId={id} />
                </>
              )}
            </>
          ) : (
            <Problem error={{ detail: `Job ${id} has no run ${position}.` }} />
          )
        }
      </Loaded>
    </Page>
  );
}
