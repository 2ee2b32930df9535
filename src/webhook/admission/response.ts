/** The one place that builds an answer, with the warnings that `kubectl` shows. Nothing in it can deny a workload. */
import type { Finding } from '../../rules/finding.ts';
import type { Level } from '../../rules/rule.ts';
import { printable } from '../../terminal/text.ts';
import type { Mode } from '../../workload/names.ts';
import type { EvictionVerdict } from '../evictions/evict.ts';
import type { Verdict } from './admit.ts';
import { REVIEW_API_VERSION, type ReviewRequest } from './review.ts';

/**
 * Past 4,096 characters from all webhooks together, the API server cuts each warning to 256. So ours takes a quarter
 * at most, and starts with what matters most.
 */
export const MAX_WARNING_CHARACTERS = 1024;
const MAX_MESSAGE_CHARACTERS = 256;
const MAX_NAME_CHARACTERS = 80;
/** Messages have colons and semicolons of their own. */
const SEPARATOR = ' | ';
const MORE = `${SEPARATOR}there is more; \`steadyroll audit\` lists it all`;
const URGENCY: Readonly<Record<Level, number>> = { error: 0, warning: 1, info: 2 };

type Subject = Pick<ReviewRequest, 'kind' | 'name'>;

export function responseText(request: ReviewRequest, verdict: Verdict): string {
  const { mode, result, findings, patch, error } = verdict;
  const warning = warningFor(request, findings, mode);
  // The API server puts the webhook's name and a slash before each key.
  const annotations = { mode, result, findings: findingCodes(verdict).join(',') || undefined, error: error?.reason };
  const response = {
    allowed: true,
    uid: request.uid,
    patchType: patch && 'JSONPatch',
    patch: patch && Buffer.from(patch).toString('base64'),
    warnings: warning && [warning],
    auditAnnotations: result === 'ignored' ? undefined : annotations,
  };
  return reviewText(response);
}

/** A held eviction gets what a disruption budget answers, which every client knows to try again. */
export function evictionResponseText({ uid }: ReviewRequest, { result, message = '' }: EvictionVerdict): string {
  const status =
    result === 'held' || result === 'delayed' ? { code: 429, reason: 'TooManyRequests', message } : undefined;
  const warnings =
    result === 'would-hold' ? [oneLine(`steadyroll (not applied): ${message}`, MAX_WARNING_CHARACTERS)] : undefined;
  return reviewText({ allowed: !status, uid, status, warnings, auditAnnotations: { result } });
}

const reviewText = (response: object): string =>
  JSON.stringify({ apiVersion: REVIEW_API_VERSION, kind: 'AdmissionReview', response });

export function findingCodes({ findings }: Verdict): string[] {
  return [...new Set(findings.map(({ code }) => code))];
}

/** One line that names its workload, since Helm and `kubectl apply` print those of many with nothing between them. */
export function warningFor({ kind, name }: Subject, findings: readonly Finding[], mode: Mode): string | undefined {
  const wouldChange = ({ outcome }: Finding): boolean => mode === 'audit' && outcome === 'changed';
  const wouldWait = ({ outcome }: Finding): boolean => mode === 'audit' && outcome === 'waiting';
  const shown = findings.filter((finding) => finding.level !== 'info' || wouldChange(finding));
  if (shown.length === 0) return undefined;
  shown.sort((left, right) => URGENCY[left.level] - URGENCY[right.level]);
  const [first, ...rest] = new Set(shown.map(briefly));
  const prefix = shown.some((finding) => wouldChange(finding) || wouldWait(finding))
    ? 'steadyroll (audit, not applied)'
    : 'steadyroll';
  let line = `${prefix}: ${oneLine(`${kind}/${name}`, MAX_NAME_CHARACTERS)}: ${first}`;
  for (const message of rest) {
    if (line.length + SEPARATOR.length + message.length + MORE.length > MAX_WARNING_CHARACTERS) return line + MORE;
    line += SEPARATOR + message;
  }
  return line;
}

/** A change that asks for no action goes without the reason that follows its colon. */
function briefly({ level, message }: Finding): string {
  const reasonAt = level === 'info' ? message.indexOf(': ') : -1;
  return oneLine(reasonAt < 0 ? message : message.slice(0, reasonAt), MAX_MESSAGE_CHARACTERS);
}

/** The API server drops a warning that holds a control character. */
function oneLine(text: string, length: number): string {
  const line = printable(text.slice(0, length + 1));
  return line.length <= length ? line : `${line.slice(0, length - 3).replace(/\p{Cs}$/u, '')}...`;
}
