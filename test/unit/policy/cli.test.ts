import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readPolicyFile } from '../../../src/commands/policy-file.ts';
import { BUILT_IN_POLICY, MAX_POLICY_BYTES } from '../../../src/policy/policy.ts';
import { policyJsonSchema } from '../../../src/policy/schema/document.ts';
import { runCli } from '../../support/program.ts';
import { tempDir } from '../../support/scratch.ts';
import { policyOf } from './helpers.ts';

const fileWith = (content: string | Buffer): string => join(tempDir({ 'policy.yaml': content }), 'policy.yaml');

describe('steadyroll policy', () => {
  it('check says what a valid file holds', async () => {
    const file = fileWith('overrides:\n- skip: all');
    expect(await runCli(['policy', 'check', file])).toEqual({
      code: 0,
      stdout: `${file} is valid: 1 override, 0 declared kinds; by default a grace may be 45 to 600 seconds\n`,
      stderr: '',
    });
  });

  it('check prints the problems and nothing else', async () => {
    const file = fileWith('kind: Other\ndefaults: { assumeOmitted: 1 }');
    expect(await runCli(['policy', 'check', file])).toEqual({
      code: 2,
      stdout: '',
      stderr:
        `${file}:1: kind: "Other" is not allowed: it must be Policy\n` +
        `${file}:2: defaults.assumeOmitted: 1 is not allowed: it must be true or false\n`,
    });
  });

  it('default prints a commented file that reads back as the built-in policy', async () => {
    const { stdout } = await runCli(['policy', 'default']);
    expect(policyOf(stdout)).toEqual(BUILT_IN_POLICY);
    expect(stdout).toContain('    # Time left unused before SIGKILL.\n    marginSeconds: 15\n');
    expect(stdout).not.toContain('undefined');
  });

  it('schema prints the JSON Schema', async () => {
    expect(JSON.parse((await runCli(['policy', 'schema'])).stdout)).toEqual(policyJsonSchema());
  });
});

describe('readPolicyFile', () => {
  it('gives the built-in policy for no path', () => {
    expect(readPolicyFile(undefined)).toBe(BUILT_IN_POLICY);
  });

  it('reads UTF-16 of either byte order', () => {
    const bytes = () => Buffer.from('\uFEFFdefaults:\r\n  target: pod\r\n', 'utf16le');
    for (const content of [bytes(), bytes().swap16()])
      expect(readPolicyFile(fileWith(content)).usesPodTarget).toBe(true);
  });

  it('refuses bytes that are not valid text', () => {
    const file = fileWith(Buffer.from('# café\n', 'latin1'));
    expect(() => readPolicyFile(file)).toThrow(`${file}: not text in UTF-8`);
  });

  it('names the file and the cause', () => {
    const dir = tempDir();
    expect(() => readPolicyFile(join(dir, 'absent'))).toThrow(
      `${dir}/absent: cannot read the policy: no such file or directory`,
    );
    expect(() => readPolicyFile(dir)).toThrow(/cannot read the policy: .*directory/);
    expect(() => readPolicyFile(fileWith('#'.repeat(MAX_POLICY_BYTES + 1)))).toThrow('larger than the limit of 1 MiB');
  });
});
