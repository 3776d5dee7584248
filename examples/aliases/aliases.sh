# For ~/.bashrc or ~/.zshrc. Use it as: whodunit GOOD 'TEST' [FLAG...]
# Later flags win, so `whodunit v1.0 ./repro.sh --timeout 1h` overrides the default here.
whodunit() { bisect-driver --timeout 10m --good "$1" --cmd "$2" "${@:3}"; }
