import { delimiter, join } from 'node:path';
import type { Env } from '../core/environment.ts';
import type { CopyPaths, Environment, SandboxHost } from './types.ts';

const anyOf = (names: string, flags = ''): RegExp => new RegExp(`^(?:${names.trim().split(/\s+/).join('|')})$`, flags);

/** The variables that a sandboxed command inherits: the locale, and toolchain locations and versions. */
const HARMLESS = anyOf(`
  PATH USER LOGNAME LANG LANGUAGE LC_[A-Z]+ TZ CI XDG_(CACHE|CONFIG|DATA)_HOME
  NODE_ENV NODE_OPTIONS NODE_PATH NVM_DIR VOLTA_HOME FNM_DIR PNPM_HOME COREPACK_HOME BUN_INSTALL DENO_DIR
  npm_config_manage_package_manager_versions PLAYWRIGHT_BROWSERS_PATH ASDF_(DATA_)?DIR ASDF_[A-Z]+_VERSION MISE_DATA_DIR
  VIRTUAL_ENV PYTHONPATH PYTHONUTF8 PYENV_(ROOT|VERSION) CONDA_(PREFIX|DEFAULT_ENV) UV_PYTHON_INSTALL_DIR
  POETRY_(CACHE_DIR|VIRTUALENVS_PATH)
  CARGO_HOME RUSTUP_(HOME|TOOLCHAIN) RUSTFLAGS GO(ROOT|PATH|MODCACHE|FLAGS|TOOLCHAIN) CGO_ENABLED
  JAVA_HOME M2_HOME MAVEN_HOME GRADLE_USER_HOME SDKMAN_DIR RBENV_(ROOT|VERSION) GEM_(HOME|PATH) DOTNET_ROOT
  CC CXX LD_LIBRARY_PATH PKG_CONFIG_PATH DEVELOPER_DIR SDKROOT`);

const NETWORK_SETTINGS = anyOf(
  '(HTTPS?|ALL|NO)_PROXY SSL_CERT_(FILE|DIR) NODE_EXTRA_CA_CERTS (REQUESTS|CURL)_CA_BUNDLE',
  'i',
);

const REGISTRY_SETTINGS = anyOf(
  `(NPM|PNPM)_CONFIG_.+ NPM_TOKEN NODE_AUTH_TOKEN YARN_.+ COREPACK_.+ BUN_CONFIG_.+ PIP_.+ UV_.+ POETRY_.+
  CARGO_(REGISTRY|REGISTRIES|HTTP|NET)_.+ GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE) MAVEN_(OPTS|ARGS) BUNDLE_.+`,
  'i',
);

/** These point outside the copy: at the user's repository, sreview's own process, or the user's build output. */
const MISLEADING = anyOf(
  `GIT_.* SREVIEW_.* NODE_TEST_CONTEXT OLDPWD PWD INIT_CWD CARGO_TARGET_DIR
  npm_(package|lifecycle)_.* npm_config_(local_prefix|prefix|global_prefix)`,
);

const MODEL_AND_HOST =
  /^(ANTHROPIC|CLAUDE|OPENAI|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|GH|GITHUB|GITLAB|ACTIONS|SREVIEW|CI)_/;
const SECRET_NAME =
  /TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|APIKEY|ASKPASS|KUBECONFIG|(^|_)(KEY|AUTH|PASS|PWD|PAT|JWT|DSN)(_|$)/i;
const LOGIN_IN_URL = /\w:\/\/[^/\s]+@/;

/** Without these, a toolchain waits for the network to time out before it uses its cache. */
const OFFLINE: Environment = {
  CARGO_NET_OFFLINE: 'true',
  GOPROXY: 'off',
  UV_OFFLINE: '1',
  COREPACK_ENABLE_NETWORK: '0',
  npm_config_offline: 'true',
  MAVEN_ARGS: '--offline',
  // Otherwise Maven rejects artifacts that came from a mirror named in settings.xml, which the sandbox hides.
  MAVEN_OPTS: '-Daether.enhancedLocalRepository.trackingFilename=_untracked',
};

/** Stops package managers from syncing dependencies before they run a script. */
const AS_INSTALLED: Environment = {
  UV_NO_SYNC: '1',
  pnpm_config_verify_deps_before_run: 'false',
};

const ALWAYS: Environment = {
  // Python would use stale bytecode for a file that changes within a second and keeps its size.
  PYTHONDONTWRITEBYTECODE: '1',
  npm_config_update_notifier: 'false',
};

function inherited(env: Env, keep: (name: string, value: string) => boolean): Environment {
  const all = Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined);
  // The same key may be set under a second name, as in NPM_TOKEN=$GITHUB_TOKEN.
  const keys = all
    .filter(([name, value]) => MODEL_AND_HOST.test(name) && SECRET_NAME.test(name) && value.length >= 8)
    .map(([, value]) => value);
  return Object.fromEntries(
    all.filter(
      ([name, value]) => !MISLEADING.test(name) && !keys.some((key) => value.includes(key)) && keep(name, value),
    ),
  );
}

const forInstalling = (name: string): boolean => NETWORK_SETTINGS.test(name) || REGISTRY_SETTINGS.test(name);

/** For a sandbox: only what is known to be harmless. */
export function confinedEnvironment(
  { env }: SandboxHost,
  { installing, online }: Pick<CopyPaths, 'installing' | 'online'>,
): Environment {
  const kept = inherited(
    env,
    (name) => HARMLESS.test(name) || (installing ? forInstalling(name) : online && NETWORK_SETTINGS.test(name)),
  );
  return { ...kept, ...ALWAYS, ...(!installing && AS_INSTALLED), ...(!online && OFFLINE) };
}

/** With no sandbox: everything but what looks like a credential. */
export function unconfinedEnvironment({ env }: SandboxHost, { installing }: CopyPaths): Environment {
  const isSecret = (name: string, value: string): boolean =>
    MODEL_AND_HOST.test(name) || SECRET_NAME.test(name) || LOGIN_IN_URL.test(value);
  const kept = inherited(env, (name, value) => (installing && forInstalling(name)) || !isSecret(name, value));
  // Outside a virtual environment, pip would change the user's own packages.
  return { ...kept, ...ALWAYS, ...(installing ? { PIP_REQUIRE_VIRTUALENV: '1' } : AS_INSTALLED) };
}

/** `env` as a virtual environment's `activate` script would leave it, with `imports` first on Python's path. */
export function activate(env: Environment, virtualEnvironment: string | null, imports: string[]): Environment {
  const list = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(delimiter);
  return {
    ...env,
    ...(virtualEnvironment && {
      PATH: list(join(virtualEnvironment, 'bin'), env.PATH),
      VIRTUAL_ENV: virtualEnvironment,
    }),
    ...(imports.length > 0 && { PYTHONPATH: list(...imports, env.PYTHONPATH) }),
  };
}
