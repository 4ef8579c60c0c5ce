import { grown } from './slot-array.ts';

/** A number for each slot. It takes no memory until some slot's differs from the usual one. */
export class SlotNumbers {
  /** How many slots have a number other than the usual one. */
  unusual = 0;
  private readonly usual: number;
  private numbers = new Float64Array(0);

  constructor(usual: number) {
    this.usual = usual;
  }

  get(slot: number): number {
    return slot < this.numbers.length ? (this.numbers[slot] as number) : this.usual;
  }

  set(slot: number, number: number): void {
    const old = this.get(slot);
    if (number === old) return;
    const length = this.numbers.length;
    if (slot >= length) this.numbers = grown(this.numbers, slot).fill(this.usual, length);
    if (old === this.usual) this.unusual++;
    else if (number === this.usual) this.unusual--;
    this.numbers[slot] = number;
  }
}
