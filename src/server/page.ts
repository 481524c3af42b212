import type { RequestListener } from "node:http";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { refuseStranger, refuseToken } from "./access.js";

const SELF = ["'self'"];
const NONE = ["'none'"];

/** Serves the built page. Its assets are the same for everyone and need no token; a team's data never goes this way. */
export function servePage(token: string): RequestListener {
  const root = dirname(createRequire(import.meta.url).resolve("#dist/web/index.html"));
  const app = new Hono<{ Bindings: HttpBindings }>();
  app.use(
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        fontSrc: SELF,
        imgSrc: SELF,
        connectSrc: SELF,
        baseUri: NONE,
        formAction: NONE,
        frameAncestors: NONE,
      },
      // The page's address holds the token.
      referrerPolicy: "no-referrer",
      strictTransportSecurity: false,
    }),
  );
  app.use(async (context, next) => {
    const request = context.env.incoming;
    const refusal = refuseStranger(request) ?? (context.req.path === "/" ? refuseToken(request, token) : undefined);
    context.header("Cache-Control", "no-store");
    return refusal ? context.text(refusal.message, refusal.status) : await next();
  });
  app.get("*", serveStatic({ root }));
  // The default replaces the global Request and Response, which the model providers and the host program use.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
