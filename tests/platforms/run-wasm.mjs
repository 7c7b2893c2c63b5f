// Runs the program's wasm32 build, and prints the line that it leaves in its memory.
import { readFileSync } from "node:fs";

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
if (instance.exports.main(0, 0) !== 0) throw new Error("the program failed");
const memory = Buffer.from(instance.exports.memory.buffer).toString("latin1");
const line = memory.match(/game=[0-9a-f]{16}( [a-z]+=[0-9a-f]{16}){3}/);
if (!line) throw new Error("the program left no checksums");
console.log(line[0]);
