# `affordex flows` deploys these. With no `pull` step, Prefect records the folder that they were deployed from and starts
# every run there, so a relative path means the same on any worker.
name: affordex

deployments:
  - name: local
    entrypoint: affordex.pipelines.flows.build.build_features
    work_pool: &pool
      name: affordex

  - name: ray
    entrypoint: affordex.pipelines.flows.build.build_features
    work_pool: &ray
      name: affordex
      job_variables:
        env:
          AFFORDEX_RUNNER: ray

  - name: local
    entrypoint: affordex.pipelines.flows.train.train_model
    work_pool: *pool

  - name: local
    entrypoint: affordex.pipelines.flows.score.score_batch
    work_pool: *pool

  - name: ray
    entrypoint: affordex.pipelines.flows.score.score_batch
    work_pool: *ray

  - name: local
    entrypoint: affordex.pipelines.flows.nightly.nightly
    work_pool: *pool
    concurrency_limit: 1
    schedules:
      - slug: nightly
        cron: "0 2 * * *"
        timezone: UTC
        active: false
