/** Reading a large cluster's pods takes a while, so a terminal is shown how far it is. */
import { type ClusterReading, readClusterState } from '../cluster/read-state.ts';
import type { Session } from '../cluster/session.ts';
import { progressOn } from '../terminal/progress.ts';
import { counted } from '../terminal/text.ts';

export function readWithProgress(session: Session): Promise<ClusterReading> {
  const progress = progressOn(process.stderr);
  const onProgress = (what: string, count: number): void => progress.show(() => `Reading: ${counted(count, what)}`);
  return readClusterState(session, onProgress).finally(progress.clear);
}
