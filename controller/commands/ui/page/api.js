const PATIENCE = 30_000;

// One of rollwayctl's reports. It throws an Error whose message is fit to show.
export async function ask(report, query = {}) {
  const response = await fetch(`api/${report}?${new URLSearchParams(query)}`, {
    signal: AbortSignal.timeout(PATIENCE),
  }).catch(() => {
    throw new Error("rollwayctl ui does not answer");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
