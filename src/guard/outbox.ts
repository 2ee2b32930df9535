/** The guard's Events wait here, so that they leave at a bounded rate and outlast a short absence of the API server. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ClusterError } from '../cluster/client.ts';
import type { Notice } from '../cluster/notices.ts';
import { Lanes, throttle } from './lanes.ts';

const EVENTS_PER_SECOND = 10;
const MAX_WAITING_IN_A_NAMESPACE = 500;
const RETRY_MILLISECONDS = 2000;

/** Returns the function that takes each notice. */
export function outbox(
  write: (notice: Notice) => Promise<void>,
  onLost: (notice: Notice, problem: string) => void,
): (notice: Notice) => void {
  const lanes = new Lanes();
  const turn = throttle(EVENTS_PER_SECOND);
  let count = 0;

  async function send(notice: Notice): Promise<void> {
    for (;;) {
      try {
        await turn();
        return await write(notice);
      } catch (error) {
        if (!(error instanceof ClusterError && error.isTransient)) return onLost(notice, (error as Error).message);
        await sleep(RETRY_MILLISECONDS);
      }
    }
  }

  return (notice) => {
    const { namespace } = notice.about;
    if (lanes.waiting(namespace) >= MAX_WAITING_IN_A_NAMESPACE) onLost(notice, 'too many Events are waiting');
    else lanes.add(namespace, `${count++}`, () => send(notice));
  };
}
