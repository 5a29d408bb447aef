const FIRST_BACK_OFF_MS = 100;
const LONGEST_BACK_OFF_MS = 4000;

export type Timer = ReturnType<typeof setTimeout> | undefined;

/** The pause after `rounds` tries of every member. The jitter keeps a crowd from returning at once. */
export const backOffMs = (rounds: number): number => Math.min(LONGEST_BACK_OFF_MS, FIRST_BACK_OFF_MS * 2 ** rounds) * (0.5 + Math.random() / 2);

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
