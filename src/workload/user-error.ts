export const EXIT = {
  /** The command ran, and what it checked or waited for did not pass. */
  failed: 1,
  /** Bad flags, a bad file, or a cluster that cannot be reached. */
  badInput: 2,
} as const;

/** A fault that the user can fix: it is printed as it stands, with no stack trace. */
export class UserError extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number = EXIT.badInput) {
    super(message);
    this.exitCode = exitCode;
  }
}
