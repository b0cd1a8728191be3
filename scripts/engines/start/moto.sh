# shellcheck shell=bash
# moto mocks the AWS APIs. These variables keep an AWS client away from real accounts and from instance metadata.
start_daemon "$CACHE/moto/bin/moto_server" --host 127.0.0.1 --port 5000
port=$(publish_port 5000)
cat <<END
AWS_ENDPOINT_URL=http://127.0.0.1:$port
AWS_REGION=us-east-1
AWS_ACCESS_KEY_ID=testing
AWS_SECRET_ACCESS_KEY=testing
AWS_CONFIG_FILE=/dev/null
AWS_SHARED_CREDENTIALS_FILE=/dev/null
AWS_EC2_METADATA_DISABLED=true
END
