import { Alert } from "@mantine/core";

/** Shows the server's explanation of a failed request, or nothing if there is no error. */
export function Problem({ error }: { error: { detail?: string } | null }) {
  if (!error) return null;
  return (
    <Alert color="red" role="alert">
      {error.detail ?? "The server does not answer. Is it running?"}
    </Alert>
  );
}
