import "./no-eval.js";
import { render } from "preact";
import { App } from "./app.js";
import { Client } from "./state/client.js";

render(<App client={new Client(location.href)} />, document.body);
