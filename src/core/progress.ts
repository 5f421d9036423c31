/** Where the lower layers say what is happening. The command decides how, and whether, it is shown. */
export interface Progress {
  /** What is under way now. */
  step(text: string): void;
  /** A fact that should stay on the screen. */
  note(text: string): void;
  /** Shown even with --quiet. */
  warn(text: string): void;
  /** Shown only with --verbose. */
  detail(text: string): void;
}

export interface ProgressEvent {
  kind: keyof Progress;
  text: string;
}

/** A Progress that hands everything to one function. */
export function progressTo(report: (kind: keyof Progress, text: string) => void): Progress {
  const as = (kind: keyof Progress) => (text: string) => report(kind, text);
  return { step: as('step'), note: as('note'), warn: as('warn'), detail: as('detail') };
}

export const silentProgress: Progress = progressTo(() => {});
