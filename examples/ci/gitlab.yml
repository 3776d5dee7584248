# For .gitlab-ci.yml. Start it with GOOD set to a commit where the test passes, and with BISECT_DRIVER_URL set to
# the git URL of your copy of bisect-driver. Green is a culprit, orange is no answer, red is an error.
bisect:
  image: rust:latest
  when: manual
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
