import { Anchor, List, Text, Title } from "@mantine/core";

import { api, type Schemas } from "../api/client";
import { Choice } from "../common/Choice";
import { Loaded } from "../common/Loaded";
import { Page } from "../common/Page";
import { QueueButton } from "../common/QueueButton";
import { Section } from "../common/Section";
import { useChoice } from "../common/url";
import { TableView } from "../results/Tables";

function Points({ title, items }: { title: string; items: React.ReactNode[] }) {
  return (
    <div>
      <Title order={3} size="h5" mb={4}>
        {title}
      </Title>
      <List size="sm" spacing={4}>
        {items.map((item, index) => (
          <List.Item key={index}>{item}</List.Item>
        ))}
      </List>
    </div>
  );
}

function PaperSection(paper: Schemas["PaperPage"]) {
  const { citation, claims, errata, estimates, jobs, table } = paper;
  const source = [citation.authors, citation.year].filter(Boolean).join(", ");
  return (
    <Section title={citation.title} aside={<QueueButton jobs={jobs}>Queue the runs</QueueButton>}>
      <Text size="sm">
        {source}.{" "}
        {citation.doi && (
          <Anchor href={`https://doi.org/${citation.doi}`} rel="noreferrer" inherit>
            doi:{citation.doi}
          </Anchor>
        )}
      </Text>
      <TableView table={table} />
      {estimates && (
        <div>
          <Title order={3} size="h5" mb={4}>
            {estimates.title}
          </Title>
          <TableView table={estimates} />
        </div>
      )}
      <Points
        title="Claims that cannot be tested here"
        items={claims.flatMap((claim) =>
          claim.untestable ? (
            <>
              <b>{claim.statement}</b> ({claim.location}). {claim.untestable}
            </>
          ) : (
            []
          ),
        )}
      />
      <Points title="Errata" items={errata} />
    </Section>
  );
}

export default function PapersPage() {
  const query = api.useQuery("get", "/api/v1/papers", {}, { refetchInterval: 10_000 });
  const names = query.data?.map((paper) => paper.name) ?? [];
  const [name, choose] = useChoice("paper", names);
  return (
    <Page
      title="Papers"
      about="Each paper’s claims beside our latest runs. Where the CPUs differ, speed-ups are compared."
    >
      <Loaded query={query}>
        {(papers) => (
          <>
            <div>
              <Choice label="Paper" options={names} value={name} onChange={choose} />
            </div>
            {papers.map((paper) => paper.name === name && <PaperSection key={name} {...paper} />)}
          </>
        )}
      </Loaded>
    </Page>
  );
}
