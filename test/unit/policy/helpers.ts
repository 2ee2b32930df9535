import type { Subject } from '../../../src/policy/annotations.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { PolicyError } from '../../../src/policy/policy-error.ts';
import { resolveSettings } from '../../../src/policy/resolve.ts';

/** From YAML text, or from an object. */
export const policyOf = (source: string | object) =>
  parsePolicy(typeof source === 'string' ? source : JSON.stringify(source), 'policy.yaml');

/** The lines of the error, or none for a valid policy. */
export function errorsOf(source: string | object): string[] {
  try {
    policyOf(source);
    return [];
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return error.message.split('\n');
  }
}

export const subject = (changes: Partial<Subject> = {}): Subject => ({
  namespace: 'shop',
  kind: 'Deployment',
  name: 'web',
  labels: undefined,
  images: ['example.com/team/app:1'],
  annotations: undefined,
  templateAnnotations: undefined,
  ...changes,
});

export const resolve = (source: string | object, changes?: Partial<Subject>) =>
  resolveSettings(policyOf(source), subject(changes));
