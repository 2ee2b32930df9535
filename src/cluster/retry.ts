import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from './client.ts';

/** A rolling workload's status is written many times a second, and each write is a conflict for ours. */
const MAX_ATTEMPTS = 20;
const STEP_MILLISECONDS = 25;

/** Runs `attempt` again while the API server answers with this status. It is told whether it is the first. */
export async function retryWhile<Result>(
  status: number,
  attempt: (isFirst: boolean) => Promise<Result>,
): Promise<Result> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt(attempts === 1);
    } catch (error) {
      if (!hasStatus(error, status) || attempts === MAX_ATTEMPTS) throw error;
    }
    await sleep(attempts * STEP_MILLISECONDS);
  }
}
