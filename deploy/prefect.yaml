# Deployments for a process work pool. See docs/deployment.md. Register one of them:
#
#   AGREEMENT_CONFIG=/srv/labels/agreement.toml prefect deploy --prefect-file deploy/prefect.yaml -n one-project
#   AGREEMENT_PROJECTS=/srv/labels prefect deploy --prefect-file deploy/prefect.yaml -n all-projects
#
# The paths are absolute, as the worker sees them. Secrets go in the worker's environment, not here.
name: agreement

# The worker has agreement installed, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  nightly: &nightly
    work_pool:
      name: agreement
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
    concurrency_limit: 1

deployments:
  - <<: *nightly
    name: one-project
    entrypoint: agreement_core.flows.nightly.nightly
    parameters:
      config: "{{ $AGREEMENT_CONFIG }}"

  - <<: *nightly
    name: all-projects
    entrypoint: agreement_core.flows.projects.many_projects
    parameters:
      folder: "{{ $AGREEMENT_PROJECTS }}"
