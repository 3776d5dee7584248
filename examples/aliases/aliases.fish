# For ~/.config/fish/config.fish. Use it as: whodunit GOOD 'TEST' [FLAG...]
function whodunit
    bisect-driver --timeout 10m --good $argv[1] --cmd $argv[2] $argv[3..]
end
