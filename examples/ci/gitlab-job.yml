# Started by a project webhook for issue and comment events, whose URL is
#   https://SERVER/api/v4/projects/ID/ref/DEFAULT_BRANCH/trigger/pipeline?token=TRIGGER_TOKEN
# Needs the masked variables GITLAB_TOKEN (Developer role; scopes api and write_repository) and a model's API key.
tsugi:
  image: $CI_REGISTRY_IMAGE/tsugi-runner
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "trigger"
  timeout: 1h
  variables:
    GIT_STRATEGY: none
    XDG_CACHE_HOME: $CI_PROJECT_DIR/tsugi-cache
  script:
    - tsugi ci --output-dir tsugi-runs --max-steps 100 --cost-limit 3
  cache:
    key: tsugi
    paths: [tsugi-cache]
    when: always
  artifacts:
    paths: [tsugi-runs]
    when: always
    access: developer
