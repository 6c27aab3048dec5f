/** `usage` is a wrong argument, and `pending` something that has not happened yet, or not in time. */
export type ErrorKind = 'failed' | 'usage' | 'pending';

/** What the client throws. Its message is meant for the user. */
export class ClientError extends Error {
  constructor(message: string, readonly kind: ErrorKind = 'failed') {
    super(message);
  }
}

/** The value, or the error in its place. Anything but a `ClientError` is a bug, and is thrown on. */
export async function orError<T>(promise: Promise<T>): Promise<T | ClientError> {
  try {
    return await promise;
  } catch (error) {
    if (error instanceof ClientError) return error;
    throw error;
  }
}
