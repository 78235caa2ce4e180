"""The user's credentials and sockets that a sandbox hides, and the calls that need them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from doggedly.model.task.permissions import split_rule


@dataclass(frozen=True)
class Credentials:
    name: str
    program: str
    """`Bash(PROGRAM *)` opens them."""
    needed_by: str
    """A pattern for the commands, and the words in a login's settings, that need them."""
    paths: str
    """Globs, with spaces between them. `$NAME` is the path in that variable."""
    variables: str = ""
    missed: str = "(?!)"
    """A pattern for what programs say when they do not find them."""

    def globs(self, env: Mapping[str, str], homes: Iterable[str]) -> list[str]:
        found = []
        for path in self.paths.split():
            if path.startswith("$"):
                name, slash, rest = path[1:].partition("/")
                value = re.sub(r"^unix:(//|path=)|,guid=.*", "", env.get(name, ""))
                found += [each + slash + rest for each in value.split(":") if each.startswith("/")]
            else:
                found += [home + path[1:] for home in homes] if path.startswith("~") else [path]
        return found


_GIT = r"git( -\S+( \S+)?)* (push|fetch|pull|clone|ls-remote|\*)"
_ANY_CLOUD = "terraform|tofu|terragrunt|pulumi|packer|ansible|kubectl|helm|serverless|sls|rclone"
ALL = (
    Credentials(
        "your SSH keys",
        "ssh",
        f"ssh|scp|sftp|rsync|ansible|{_GIT}",
        "~/.ssh $SSH_AUTH_SOCK /tmp/ssh-*",
        "SSH_AUTH_SOCK",
        r"Permission denied \(publickey|Host key verification failed",
    ),
    Credentials(
        "your logins to forges",
        "gh",
        f"gh|glab|tea|copilot|{_GIT}",
        "~/.config/gh $XDG_CONFIG_HOME/gh $GH_CONFIG_DIR ~/.config/glab-cli $XDG_CONFIG_HOME/glab-cli ~/.config/tea "
        "~/.config/hub ~/.git-credentials ~/.config/git/credentials ~/.cache/git/credential ~/.git-credential-cache "
        "~/.netrc",
        "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GITLAB_TOKEN GL_TOKEN GITEA_TOKEN",
        "gh auth login|could not read Username for",
    ),
    Credentials(
        "your AWS credentials",
        "aws",
        f"aws|awsAuthRefresh|awsCredentialExport|bedrock|cdk|sam|eksctl|sst|{_ANY_CLOUD}",
        "~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN",
        r"Unable to locate credentials|config profile \S+ could not be found",
    ),
    Credentials(
        "your Google Cloud credentials",
        "gcloud",
        f"gcloud|gcpAuthRefresh|vertex(_ai)?|gsutil|bq|firebase|{_ANY_CLOUD}",
        "~/.config/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS ~/.boto",
        "GOOGLE_CREDENTIALS CLOUDSDK_AUTH_ACCESS_TOKEN",
        "gcloud auth login|default credentials were not found",
    ),
    Credentials(
        "your Azure credentials",
        "az",
        f"az|azd|azure|azcopy|foundry|{_ANY_CLOUD}",
        "~/.azure $AZURE_CONFIG_DIR",
        "AZURE_CLIENT_SECRET ARM_CLIENT_SECRET",
        "run 'az login'",
    ),
    Credentials("your Kubernetes logins", "kubectl", f"oc|flux|argocd|skaffold|{_ANY_CLOUD}", "~/.kube $KUBECONFIG"),
    Credentials(
        "your logins to other hosts",
        "terraform",
        f"doctl|hcloud|oci|fly|flyctl|vercel|netlify|heroku|wrangler|vault|temporal|{_ANY_CLOUD}",
        "~/.terraform.d/credentials.tfrc.json ~/.terraformrc ~/.pulumi/credentials.json ~/.config/doctl ~/.oci "
        "~/.config/hcloud ~/.fly/config.yml ~/.local/share/com.vercel.cli ~/.config/netlify ~/.config/.wrangler "
        "~/.config/rclone ~/.vault-token ~/.config/temporalio $TEMPORAL_CONFIG_FILE",
        "DIGITALOCEAN_ACCESS_TOKEN DIGITALOCEAN_TOKEN HCLOUD_TOKEN FLY_API_TOKEN VERCEL_TOKEN NETLIFY_AUTH_TOKEN "
        "HEROKU_API_KEY CLOUDFLARE_API_TOKEN PULUMI_ACCESS_TOKEN VAULT_TOKEN E2B_API_KEY",
    ),
    Credentials(
        "your logins to publish packages",
        "twine",
        "twine|publish|gem push",
        "~/.pypirc ~/.gem/credentials ~/.local/share/gem/credentials",
    ),
    Credentials(
        "the sockets of Docker and podman",
        "docker",
        "docker|podman|nerdctl|kind|k3d|minikube",
        "/var/run/docker.sock $DOCKER_HOST $CONTAINER_HOST /run/podman /run/containerd $XDG_RUNTIME_DIR/docker.sock "
        "$XDG_RUNTIME_DIR/podman ~/.docker/config.json ~/.docker/run ~/.docker/desktop ~/.colima ~/.orbstack/run",
        missed=r"connect to the [Dd]ocker (daemon|API)|valid Docker environment|fetching server API version",
    ),
    Credentials(
        "D-Bus, and your keyrings",
        "secret-tool",
        f"secret-tool|keyring|keychain|systemctl|gpg|pass|op|gh|copilot|{_GIT}",
        "$DBUS_SESSION_BUS_ADDRESS /run/dbus /run/systemd/private $XDG_RUNTIME_DIR/bus $XDG_RUNTIME_DIR/systemd "
        "$XDG_RUNTIME_DIR/keyring $XDG_RUNTIME_DIR/gnupg ~/.local/share/keyrings ~/.gnupg ~/.password-store",
        missed="Failed to connect to (user scope )?bus",
    ),
    Credentials(
        "your terminals and browsers",
        "tmux",
        "tmux",
        "/tmp/tmux-* /run/screen ~/.mozilla ~/.config/google-chrome ~/.config/chromium",
    ),
)


def needed_by(text: str) -> list[Credentials]:
    """Those that the settings of a login mention."""
    return [each for each in ALL if re.search(rf"(?<![a-z0-9.])({each.needed_by})(?!\w)", text, re.IGNORECASE)]


def needed_by_commands(commands: Iterable[str]) -> list[Credentials]:
    """Goes by the program and its subcommand, so that a mere argument opens nothing."""
    texts = [re.sub(r"^(npm|pnpm|yarn|cargo|uv|poetry) (?=publish)|^\S*/", "", command) for command in commands]
    return [each for each in ALL if any(re.match(rf"({each.needed_by})(?![a-z0-9])", text) for text in texts)]


def named_by(rules: Iterable[str]) -> list[Credentials]:
    """Those that the commands of `allow` rules need."""
    return needed_by_commands(pattern or "" for tool, pattern in map(split_rule, rules) if tool == "bash")
