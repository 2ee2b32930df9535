import { closeSync, openSync, readSync } from 'node:fs';
import { parsePolicy } from '../policy/parse.ts';
import { BUILT_IN_POLICY, MAX_POLICY_BYTES, type Policy } from '../policy/policy.ts';
import { PolicyError } from '../policy/policy-error.ts';
import { TOO_LARGE } from '../policy/yaml-source.ts';
import { describeSystemError } from '../terminal/text.ts';
import { decode, NOT_TEXT } from '../workload/file-text.ts';
import { UserError } from '../workload/user-error.ts';

/** Stops one byte past the limit, so that a huge file or an endless pipe is never read whole. */
function readBounded(path: string): Buffer {
  const buffer = Buffer.allocUnsafe(MAX_POLICY_BYTES + 1);
  const descriptor = openSync(path, 'r');
  try {
    let length = 0;
    while (length < buffer.length) {
      const count = readSync(descriptor, buffer, length, buffer.length - length, null);
      if (count === 0) break;
      length += count;
    }
    return buffer.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}

/** The file's text, unchecked. Throws a `UserError` when it cannot be read, is too large or is not text. */
function readPolicyText(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readBounded(path);
  } catch (error) {
    throw new UserError(`${path}: cannot read the policy: ${describeSystemError(error)}`);
  }
  if (bytes.length > MAX_POLICY_BYTES) throw new UserError(`${path}: ${TOO_LARGE}`);
  const decoded = decode(bytes);
  if (!decoded) throw new UserError(`${path}: ${NOT_TEXT}`);
  return decoded.text;
}

/** The built-in policy when there is no path. Throws a `UserError` that lists every problem. */
export function readPolicyFile(path: string | undefined): Policy {
  if (path === undefined) return BUILT_IN_POLICY;
  try {
    return parsePolicy(readPolicyText(path), path);
  } catch (error) {
    throw error instanceof PolicyError ? new UserError(error.message) : error;
  }
}
