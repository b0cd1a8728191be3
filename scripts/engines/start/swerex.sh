# shellcheck shell=bash
token=$(generate_token)
mkdir home tmp
environment=(env -i HOME="$PWD/home" TMPDIR="$PWD/tmp" PATH="/usr/bin:/bin:$CACHE/swerex/bin")

# To simulate a Fargate task, set TSUGI_TEST_TASK to a bash command that starts a server on TSUGI_TEST_TASK_PORT.
start_daemon "${environment[@]}" bash -c "${TSUGI_TEST_TASK:-swerex-remote --host 127.0.0.1 --auth-token $token}"
port=$(publish_port "${TSUGI_TEST_TASK_PORT:-8000}")
echo "TSUGI_TEST_SWEREX_PORT=$port"
echo "SWEREX_AUTH_TOKEN=$token"
