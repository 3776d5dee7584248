# For .gitlab-ci.yml. Set BISECT_DRIVER_URL to the git URL of your copy of bisect-driver. To search, run a pipeline
# with the variable GOOD set to a commit where the test passes. Other pipelines do not get this job.
# The job is green if it finds a culprit, orange if it has no answer, and red on an error.
bisect:
  image: rust:latest
  # A manual job would block every pipeline, because its `allow_failure` names exit codes.
  rules:
    - if: $GOOD
  timeout: 1h
  variables:
    GIT_DEPTH: "0"
  script:
    - cargo install --locked --git "$BISECT_DRIVER_URL" bisect-driver
    - |
      status=0
      bisect-driver --good "$GOOD" --build make --cmd 'make check' --max-time 50m \
        --report bisect.html --json > /tmp/bisect.json || status=$?
      cat /tmp/bisect.json
      if grep -Eq '"outcome": "(inconclusive|unreliable)"' /tmp/bisect.json; then exit 3; fi
      exit "$status"
  allow_failure:
    exit_codes: 3
  artifacts:
    when: always
    paths: [bisect.html]
