command -v chromium >/dev/null && { command -v firefox-esr || command -v firefox; } >/dev/null && exit
apt-get update -qq
apt-get install -y -qq --no-install-recommends chromium firefox-esr >/dev/null
