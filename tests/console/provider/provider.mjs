// node provider.mjs ISSUER CERTIFICATE KEY REDIRECT: an OIDC provider at which any name can log in.
// The ID tokens of "brief" last only a few seconds.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import Provider from "oidc-provider";

const [issuer, certificate, key, redirect] = process.argv.slice(2);
const provider = new Provider(issuer, {
  clients: [{ client_id: "amvgpu", client_secret: "client-secret", redirect_uris: [redirect] }],
  claims: { email: ["email", "email_verified"] },
  conformIdTokenClaims: false,
  ttl: { IdToken: (_, token) => (token.available.sub === "brief" ? 6 : 3600) },
  findAccount: (_, name) => ({
    accountId: name,
    claims: () => ({ sub: name, email: `${name}@example.com`, email_verified: true }),
  }),
});
const { hostname, port } = new URL(issuer);
const pair = { cert: readFileSync(certificate), key: readFileSync(key) };
createServer(pair, provider.callback()).listen(port, hostname);
