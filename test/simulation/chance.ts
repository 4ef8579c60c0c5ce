function mix(value: number): number {
  const a = Math.imul(value ^ (value >>> 16), 0x21f0_aaad);
  const b = Math.imul(a ^ (a >>> 15), 0x735a_2d97);
  return (b ^ (b >>> 15)) >>> 0;
}

/**
 * Random choices that depend only on the numbers given. The world draws a new one for each place and moment, so
 * leaving a step out of a scenario disturbs little else, and a failure can be shrunk.
 */
export class Chance {
  #state = 0;

  constructor(...sources: number[]) {
    for (const source of sources) this.#state = mix(this.#state + source + 0x9e37_79b9);
  }

  /** From 0 up to 1. */
  share(): number {
    this.#state = (this.#state + 0x9e37_79b9) >>> 0;
    return mix(this.#state) / 2 ** 32;
  }

  odds(share: number): boolean {
    return this.share() < share;
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.share() * (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }

  /** At least one of the choices. */
  some<T>(choices: readonly T[], share = 0.5): T[] {
    const chosen = choices.filter(() => this.odds(share));
    return chosen.length > 0 ? chosen : [this.pick(choices)];
  }
}
