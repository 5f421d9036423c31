import { isPlaceholder, type Secret } from './secret.ts';

/**
 * For each secretlint rule in use, text that every one of its matches contains. A rule runs only on text with
 * its cue, so most runs never load secretlint.
 */
export const CUES: Record<string, { kind: string; cue: RegExp }> = {
  '1password': { kind: '1Password token', cue: /ops_ey/ },
  anthropic: { kind: 'Anthropic API key', cue: /sk-ant-api0/ },
  aws: {
    kind: 'AWS key',
    cue: /(?:A3T[A-Z\d]|A[KS]IA|A[GIN]PA|AIDA|AROA|ANVA)[A-Z\d]{16}|(?:ACCESS|[Aa]ccess)_?(?:KEY|[Kk]ey)["']?\s*[:=]/,
  },
  databricks: { kind: 'Databricks token', cue: /dapi[\dA-Fa-f]{32}/ },
  docker: { kind: 'Docker token', cue: /dckr_pat_/ },
  figma: { kind: 'Figma token', cue: /figd_/ },
  github: { kind: 'GitHub token', cue: /gh[pousr]_\w{36}|github_pat_/ },
  gitlab: { kind: 'GitLab token', cue: /glpat-/ },
  grafana: { kind: 'Grafana token', cue: /glc_|glsa_/ },
  groq: { kind: 'Groq API key', cue: /gsk_/ },
  'hashicorp-vault': { kind: 'Vault token', cue: /hv[sbr]\.[\w-]{90}/ },
  huggingface: { kind: 'Hugging Face token', cue: /hf_[A-Za-z]{34}/ },
  linear: { kind: 'Linear API key', cue: /lin_api_/ },
  notion: { kind: 'Notion token', cue: /ntn_\d/ },
  npm: { kind: 'npm token', cue: /npm_\w{36}/ },
  openai: { kind: 'OpenAI API key', cue: /T3BlbkFJ/ },
  sendgrid: { kind: 'SendGrid API key', cue: /SG\.\w{1,128}\.\w/ },
  shopify: { kind: 'Shopify token', cue: /shp(?:pa|ca|at|ss)_/ },
  slack: { kind: 'Slack token', cue: /xox[bpaor]-|xapp-|\.[Ss][Ll][Aa][Cc][Kk]\.[Cc][Oo][Mm]\// },
  vercel: { kind: 'Vercel token', cue: /vc[piark]_[A-Za-z\d]{20}/ },
};
const ANY_CUE = new RegExp(
  Object.values(CUES)
    .map(({ cue }) => cue.source)
    .join('|'),
);
/** Ends in the first letters of the id of a user, group, role or policy, or of the key that signed a URL. */
const PUBLIC_AWS_ID = /(A[GIN]PA|AIDA|AROA|ANVA|(Credential|AWSAccessKeyId)=A[KS]IA)$/;

interface LintReport {
  message: { id: string; data: Record<string, string> };
  range: [number, number];
}

/** The part of secretlint's rule interface that these rules use. */
interface LintRule {
  meta: { id: string };
  create(context: object, options: object): { file(source: { content: string }): void };
}

/** Some rules overflow the stack on a huge line, so text is scanned in chunks. The overlap exceeds any token. */
const CHUNK_LENGTH = 500_000;
const OVERLAP = 4000;

export async function findTokens(text: string): Promise<Secret[]> {
  const found: Secret[][] = [];
  for (let from = 0; from < text.length; from += CHUNK_LENGTH) {
    const secrets = await runRules(text.slice(from, from + CHUNK_LENGTH + OVERLAP));
    found.push(secrets.map((secret) => ({ ...secret, start: from + secret.start })));
  }
  return found.flat();
}

/**
 * Runs the rules directly. secretlint's engine would let a comment in the text switch them off, compares every
 * finding with every other, and keeps profiling marks for as long as the process lives.
 */
async function runRules(content: string): Promise<Secret[]> {
  if (!ANY_CUE.test(content)) return [];
  const { rules } = await import('@secretlint/secretlint-rule-preset-recommend');
  const secrets: Secret[] = [];
  for (const rule of rules as unknown as LintRule[]) {
    const entry = CUES[rule.meta.id.replace('@secretlint/secretlint-rule-', '')];
    if (!entry?.cue.test(content)) continue;
    const report = ({ message, range }: LintReport): void => {
      if (message.id === 'AWSAccountID') return;
      // This rule's range starts at the variable's name, not at its value.
      const value = (message.id === 'AWSSecretAccessKey' && message.data.KEY) || content.slice(...range);
      // Ordinary code, such as `MSG.a.b` or `xapp-main-menu`, is too short or has no digit.
      const certain = !isPlaceholder(value) && value.length >= 20 && (/\d/.test(value) || !/^(SG\.|x)/.test(value));
      const start = content.indexOf(value, range[0]);
      const isPublic = PUBLIC_AWS_ID.test(content.slice(Math.max(start - 20, 0), start + 4));
      if (certain || value.length >= 30)
        secrets.push({ start, value, kind: entry.kind, certain: certain && !isPublic });
    };
    const createTranslator =
      () =>
      (id: string, data: Record<string, string>): LintReport['message'] => ({ id, data });
    rule.create({ report, createTranslator }, { enableIDScanRule: true }).file({ content });
  }
  return secrets;
}
