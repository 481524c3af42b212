export interface Latch {
  /** Resolves once the latch is open. */
  wait(): Promise<void>;
  open(): void;
  /** Resolves when someone first waits. */
  reached: Promise<void>;
}

/** Holds a scripted reply until a test lets it go. */
export function latch(): Latch {
  let open = (): void => {};
  let arrive = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const reached = new Promise<void>((resolve) => {
    arrive = resolve;
  });
  const wait = (): Promise<void> => {
    arrive();
    return opened;
  };
  return { wait, open, reached };
}
