"""The programs that deploy or destroy remote things, and the subcommands with which they do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    """Subcommands are separated by commas, and `*` is a wildcard within one word."""

    asks: str = ""
    free: str = ""
    """Comes before the rest."""
    by_verb: bool = False
    """Whether the first of `CHANGING` or `READING` among its words decides, for a program with many subcommands."""
    by_default: bool = False
    """Whether all but `free` asks, for a program that acts with no subcommand."""
    free_with: str = ""
    """Options with which it changes nothing remote."""


CHANGING = (
    "abandon add apply attach cancel copy create del delete deploy destroy detach disable down drop enable execute "
    "import insert kill launch migrate mk modify move patch promote prune publish purge push put rb reboot rebuild "
    "redeploy remove rename replace reset resize restart restore revoke rm rmi rollback rotate scale set shutdown "
    "start stop submit suspend swap terminate truncate undeploy uninstall unset up update upgrade upload write "
    "deallocate poweroff failover"
)
READING = "get list ls describe show status view inspect info read tail help validate diff download"

_CLOUD = "config, configure, auth, login, logout, context, profile, completion, components, extension, plugins*"
_TERRAFORM = "apply, destroy, import, taint, untaint, force-unlock, state rm, state mv, state push, "
_TERRAFORM += "state replace-provider, workspace delete"
_KUBERNETES = (
    "annotate, apply, autoscale, certificate, cordon, create, debug, delete, drain, edit, expose, label, patch, "
    "replace, run, scale, set, taint, uncordon, rollout restart, rollout undo, rollout pause, rollout resume, "
    "new-app, new-project, start-build, adm"
)
_RULES = {
    # Infrastructure as code
    "terraform tofu cdktf": Rules(f"{_TERRAFORM}, deploy"),
    "terragrunt": Rules(f"{_TERRAFORM}, apply-all, destroy-all, *run* apply, *run* destroy, stack run *y"),
    "pulumi": Rules("up, update, destroy, down, import, cancel, watch, stack rm, stack import, state delete"),
    "cdk sam serverless sls sst copilot chalice zappa amplify ampx eb azd": Rules(
        "deploy, destroy, delete, remove, undeploy, rollback, bootstrap, sync, watch, publish, push, terminate, up, "
        "down, provision, sandbox, update, * deploy, * delete"
    ),
    "packer": Rules("build"),
    "ansible-playbook": Rules(by_default=True, free_with="--check -C --syntax-check --list-hosts --list-tasks"),
    "ansible": Rules(by_default=True, free="localhost", free_with="--check -C --list-hosts"),
    "salt": Rules(by_default=True, free="* test.*, * grains.item*, * status.*"),
    # Orchestrators
    "kubectl oc k3s microk8s": Rules(f"{_KUBERNETES}, kubectl delete, kubectl apply", free_with="--local"),
    "helm": Rules("install, upgrade, uninstall, un, delete, del, rollback"),
    "helmfile kapp skaffold tilt devspace garden": Rules("apply, sync, deploy, destroy, delete, purge, run, up, down"),
    "argocd": Rules("app sync, app terminate-op", free=_CLOUD, by_verb=True),
    "flux": Rules("bootstrap, install, reconcile, resume", by_verb=True, free_with="--export"),
    "eksctl kops velero istioctl kn": Rules("install", by_verb=True),
    "nomad": Rules("run, job run, job revert, job dispatch, node drain, system gc", by_verb=True),
    "consul vault etcdctl": Rules(by_verb=True),
    "kafka-topics kafka-topics.sh": Rules(by_default=True, free_with="--list --describe"),
    # Clouds
    "gcloud": Rules(free=f"{_CLOUD}, emulators, beta emulators, deploy * list, deploy * describe", by_verb=True),
    "az": Rules("vm run-command invoke, storage * sync", f"{_CLOUD}, account set, bicep", by_verb=True),
    "doctl hcloud linode vultr scw oci ibmcloud openstack aliyun civo exo cf databricks": Rules(
        "compute *-action power*", free=f"{_CLOUD}, kubernetes cluster kubeconfig", by_verb=True
    ),
    "bq": Rules("rm, mk, load, cp, update, insert, truncate"),
    "gsutil s3cmd": Rules("rm, rb, mb, del, mv, put, setacl, * set, * ch"),
    "rclone": Rules("delete, deletefile, purge, rmdir, rmdirs, cleanup, move, moveto, bisync, dedupe"),
    "mc azcopy": Rules("rm, rb, mb, mv, remove, mirror"),
    # Hosts
    "vercel vc": Rules(
        free="ls, list, inspect, logs, whoami, help, dev, build, pull, link, login, logout, init, switch, telemetry, "
        "* ls, * list, * inspect, env pull, env run",
        by_default=True,
    ),
    "surge": Rules(free="list, whoami, login, logout, token", by_default=True),
    "netlify ntl": Rules(free="functions:create", by_verb=True),
    "fly flyctl": Rules(free=f"{_CLOUD}, logs", by_verb=True),
    "heroku dokku": Rules("run, run:*, maintenance:on, container:release", "logs, plugins*, git:*", by_verb=True),
    "railway render koyeb deployctl kamal": Rules(free="logs", by_verb=True),
    "wrangler": Rules("secret bulk, d1 execute", "dev, pages dev, d1 migrations create", True, free_with="--local"),
    "firebase": Rules(free="emulators:*, init, use, login*", by_verb=True),
    "supabase": Rules(
        "db push, config push, functions deploy, secrets set, secrets unset, storage rm, projects create, * delete",
        free_with="--local",
    ),
    "deno modal convex": Rules("deploy, app stop"),
    "eas": Rules("submit, update, deploy"),
    "cap mina": Rules("deploy*, * deploy*"),
    "gh-pages": Rules(by_default=True),
    "mkdocs": Rules("gh-deploy"),
    "npm pnpm bun": Rules("run deploy, run deploy:*"),
    "yarn": Rules("deploy, deploy:*, run deploy, run deploy:*"),
    # Hosted databases
    "pscale neonctl neon turso atlas influx": Rules(free=f"{_CLOUD}, dev", by_verb=True),
    "flyway liquibase": Rules("clean, drop-all, dropAll"),
}
RULES = {program: rules for programs, rules in _RULES.items() for program in programs.split()}
