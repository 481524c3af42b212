import * as z from "zod";

// The page's security policy forbids the code generation that zod would try as each schema is made.
z.config({ jitless: true });
