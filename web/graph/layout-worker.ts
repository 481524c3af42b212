import { layOut } from "./layout.js";

// A large graph takes a good part of a second, which the page must not stand still for.
addEventListener("message", ({ data }) => postMessage(layOut(JSON.parse(data))));
