// The count of each request of a list, kept for as long as the request and its model stay.

import { count, countBatch } from "./api.js";
import { FORMS } from "./forms.js";
import { modelOf } from "./model-picker.js";
import { NoAnswer, PassingProblem, Problem } from "./problems.js";

const BATCH_REQUESTS = 200;
const BATCH_CHARACTERS = 1_000_000;

const results = new WeakMap();

// It has `tokens` and `isExact`, or a `problem`. It is absent until the request is counted.
export function resultOf(request) {
  const result = results.get(request);
  return result?.model === modelOf(request) ? result : null;
}

const isSettled = (result) => result && !(result.problem instanceof PassingProblem);

// One call at a time, so that a long list does not take every worker from the server's other users.
export async function countAll(requests, onProgress, signal) {
  const uncounted = requests.filter((request) => !isSettled(resultOf(request)));
  const jobs = uncounted.map((request) => ({ request, model: modelOf(request) }));
  for (const batch of batches(jobs)) {
    const counts = await countJobs(batch, signal);
    batch.forEach(({ request, model }, index) => results.set(request, { model, ...counts[index] }));
    onProgress();
  }
}

// Only Chat bodies can share a call.
function* batches(jobs) {
  let [batch, characters] = [[], 0];
  for (const job of jobs.filter(isChat)) {
    characters += job.request.json.length;
    if (batch.length === BATCH_REQUESTS || (batch.length && characters > BATCH_CHARACTERS)) {
      yield batch;
      [batch, characters] = [[], job.request.json.length];
    }
    batch.push(job);
  }
  if (batch.length) yield batch;
  yield* jobs.filter((job) => !isChat(job)).map((job) => [job]);
}

const isChat = ({ request }) => request.form === FORMS.chat;

async function countJobs(jobs, signal) {
  const [{ request, model }] = jobs;
  try {
    return isChat(jobs[0]) ? await countBatch(jobs, signal) : [await count(request, model, signal)];
  } catch (problem) {
    if (!(problem instanceof Problem) || problem instanceof NoAnswer) throw problem;
    return jobs.map(() => ({ problem }));
  }
}
