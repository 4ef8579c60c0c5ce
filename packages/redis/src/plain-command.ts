import { Command as ClientCommand } from 'ioredis';
import type { Argument } from './command.ts';

/**
 * An ioredis command whose arguments are ready to send, and whose reply stays bytes. The stock one flattens and
 * converts its arguments, and writes each with calls of its own, which costs more than the rest of a request.
 */
export class PlainCommand extends ClientCommand {
  constructor(name: string, args: Argument[]) {
    super(name);
    this.args = args;
  }

  override toWritable(): string | Buffer {
    const parts: Buffer[] = [];
    let text = `*${this.args.length + 1}\r\n$${this.name.length}\r\n${this.name}\r\n`;
    for (const argument of this.args as Argument[]) {
      if (typeof argument === 'string') {
        text += `$${Buffer.byteLength(argument)}\r\n${argument}\r\n`;
      } else {
        parts.push(Buffer.from(`${text}$${argument.length}\r\n`), argument);
        text = '\r\n';
      }
    }
    return parts.length === 0 ? text : Buffer.concat([...parts, Buffer.from(text)]);
  }
}
