import { describe, expect, it } from 'vitest';
import { runCli } from '../../support/index.ts';

const refusal = (words: string) => ({ code: 2, stdout: '', stderr: expect.stringContaining(words) });

describe.concurrent('bad flags, which are refused before any cluster is looked for', () => {
  it.each([
    ['--node a', '--node is for a live cluster'],
    ['--pool a=b', '--pool is for a live cluster'],
    ['--cluster --spare 1', '--spare is for a rehearsal'],
    ['--cluster --drainer kubectl', '--drainer is for a rehearsal'],
    ['--cluster --node a --at-once 2', '--at-once needs --pool'],
    ['--cluster --node a --pool a=b', 'cannot be used with'],
    ['--cluster --node a,b', 'repeat the flag'],
    ['--cluster --pool=', 'Give a selector'],
    ['--cluster --pool a=b --at-once 0', 'from 1 to'],
    ['--cluster --pool a=b --drainer kured', 'Allowed choices'],
    ['--namespace-label env=a --namespace-label env=b', 'The label env is given twice'],
  ])('audit %s', async (args, words) => {
    expect(await runCli(['audit', ...args.split(' ')])).toMatchObject(refusal(words));
  });

  it.each([
    ['audit --pool a=b --pool c=d', '--pool'],
    ['audit --fail-on-outlook stuck --fail-on-outlook=outage', '--fail-on-outlook'],
    ['fix -n a --namespace b', '--namespace'],
    ['explain deploy/web --context a --context b', '--context'],
    ['adopt -l a=b -l c=d', '--selector'],
    ['revert -n a -n b', '--namespace'],
    ['serve --policy a --policy b', '--policy'],
    ['guard --policy a --policy b', '--policy'],
  ])('%s', async (args, flag) => {
    expect(await runCli(args.split(' '))).toMatchObject(refusal(`${flag} is given twice`));
  });
});
