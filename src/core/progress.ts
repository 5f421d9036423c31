/** Where the lower layers say what is happening. The command decides how, and whether, it is shown. */
export interface Progress {
  /** What is under way now. */
  step(text: string): void;
  /** A step in which a model works. Its tools may take steps of their own, after which this one goes on. */
  modelStep(text: string): void;
  /** What a model is doing now, such as "reading src/cart.js". */
  activity(text: string): void;
  /** What the models have cost so far, such as "$0.42". */
  cost(text: string): void;
  /** A fact that should stay on the screen. */
  note(text: string): void;
  /** Shown even with --quiet. */
  warn(text: string): void;
  /** Shown only with --verbose. */
  detail(text: string): void;
}

export interface ProgressEvent {
  kind: Exclude<keyof Progress, 'modelStep'>;
  text: string;
}

/** A Progress that hands everything to one function. */
export function progressTo(report: (kind: keyof Progress, text: string) => void): Progress {
  const as = (kind: keyof Progress) => (text: string) => report(kind, text);
  return {
    step: as('step'),
    modelStep: as('modelStep'),
    activity: as('activity'),
    cost: as('cost'),
    note: as('note'),
    warn: as('warn'),
    detail: as('detail'),
  };
}

export const silentProgress: Progress = progressTo(() => {});
