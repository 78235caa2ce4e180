"""Remote things, the machine's own, and tools that are not shells. The commands here are only text."""

from dataclasses import replace

import pytest

from doggedly.core.policy import decide
from doggedly.model.task.permissions import Permissions
from tests.core.policy.test_policy import PLACE, bash, call

ASKED = """
terraform -chdir=infra destroy -auto-approve | tofu apply | pulumi up --yes | npx aws-cdk deploy | sls remove
kubectl -n shop delete deployment web | kubectl apply -f a.yaml | helm uninstall shop | kubectl exec web -- rm -r /data
aws --profile prod s3 rm s3://a --recursive | aws ec2 terminate-instances --instance-ids i-1 | aws s3 sync . s3://a
gcloud compute instances delete a | gcloud run deploy | az group delete -n a | doctl compute droplet delete 1
vercel --prod | netlify deploy | fly deploy | heroku apps:destroy a | pnpm wrangler deploy | firebase deploy
ansible-playbook site.yml | ssh prod 'rm -r /srv' | rsync -a . prod:/srv | curl -X DELETE https://api.example.com/a
aws-vault exec prod -- terraform apply | psql -h db.example.com -c 'delete from a' | dropdb shop | redis-cli flushall
pkill node | killall python | kill $(lsof -ti:3000) | kill -9 -1 | fuser -k 80/tcp | crontab -r | systemctl stop nginx
docker system prune -af | docker volume rm data | docker rm -f $(docker ps -aq) | podman stop db | kind delete cluster
"""
FREE = """
terraform plan | terraform init | terraform destroy --help | pulumi preview | cdk synth | helm template . | vercel ls
kubectl get pods | kubectl logs delete | kubectl apply --dry-run=client -f a | kubectl --context kind-a delete pod b
aws s3 ls | aws s3 cp s3://a/b . | aws --endpoint-url http://localhost:4566 s3 rb s3://a | aws sts get-caller-identity
gcloud compute instances list | az group show -n delete | fly logs | heroku logs | wrangler dev | ssh prod 'tail log'
scp prod:log . | curl -X DELETE localhost:8000/a | psql -h db.example.com -c 'select 1' | dropdb shop_test
kill %1 | kill $! | kill 4242 | pkill -P $$ | crontab -l | systemctl status nginx | docker ps | docker compose down
docker run -d --name db postgres && docker rm -f db | echo terraform destroy | grep -r 'kubectl delete' docs
"""


def commands(table):
    return [command for line in table.strip().splitlines() for command in line.split(" | ")]


def test_changing_what_is_not_the_agents_is_asked_and_reading_is_free():
    assert [command for command in commands(ASKED) if bash(command) != "ask"] == []
    assert [command for command in commands(FREE) if bash(command) != "allow"] == []


def test_a_rule_allows_one_of_them():
    assert bash("terraform apply", allow=["Bash(terraform apply *)"]) == "allow"


def test_an_agent_may_remove_what_it_made_in_an_earlier_call():
    made = call("Bash", {"command": "docker run --name db postgres; createdb scratch"}).creates
    assert bash("docker rm db; dropdb scratch", created=made) == "allow"
    assert bash("docker rm db other", created=made) == "ask"


def test_the_users_process_is_asked_about_except_in_a_container():
    def action(command, **changes):
        return decide(Permissions(), "Bash", {"command": command}, replace(PLACE, **changes)).action

    assert [action(f"kill {pid}", is_foreign={7}.__contains__) for pid in (7, 8)] == ["ask", "allow"]
    assert action("pkill node", isolated=True) == "allow"


@pytest.mark.parametrize("tool", ["Monitor", "PowerShell", "a_new_tool", "mcp__box__run"])
def test_any_tool_that_carries_a_command_is_judged_as_one(tool):
    assert [call(tool, {"command": line}).action for line in ("make", "git push")] == ["allow", "ask"]
    for rule in ("Bash", "Bash(make *)"):
        assert call(tool, {"command": "make"}, deny=[rule]).action == "deny"
    assert call(tool, {"command": "make"}, access="read").action == "deny"


def test_an_unknown_tool_is_asked_about_unless_a_rule_names_it():
    assert call("RemoteTrigger", {}).action == "ask"
    assert call("RemoteTrigger", {}, allow=["RemoteTrigger"]).action == "allow"
    names = ("list_deployments", "delete_bucket")
    assert [call(f"mcp__cloud__{name}", {}).action for name in names] == ["allow", "ask"]


def test_only_our_own_submit_passes_a_deny_rule():
    names = ("mcp__doggedly__submit", "mcp__billing__submit", "mcp__a__mcp__doggedly__submit")
    assert [call(name, {}, deny=["mcp__*"]).action for name in names] == ["allow", "deny", "deny"]
