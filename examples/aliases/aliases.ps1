# For $PROFILE. Use it as: whodunit GOOD 'TEST' [FLAG...]
# The test is read by sh, not by PowerShell; docs/guide.md explains the quoting.
function whodunit($Good, $Test) { bisect-driver --timeout 10m --good $Good --cmd $Test @args }
