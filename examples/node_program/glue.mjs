import { json } from "node:stream/consumers";
import { answer } from "./library.mjs";

const task = await json(process.stdin);
console.log(await answer(task.inputs.message));
