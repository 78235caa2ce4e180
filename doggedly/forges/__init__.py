"""The APIs of GitHub, GitLab and Gitea, behind one Protocol."""
