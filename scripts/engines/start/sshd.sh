# shellcheck shell=bash
# An ordinary user with a throwaway key. `ssh -F $TSUGI_TEST_SSH_CONFIG test-host` logs in.
chmod 755 .
mkdir /run/sshd
useradd --create-home --home-dir "$PWD/home" --shell /bin/bash --password '*' tester
for key in host_key user_key; do ssh-keygen -q -t ed25519 -N '' -f "$key"; done
start_daemon /usr/sbin/sshd -D -e -f /dev/null -h "$PWD/host_key" \
  -o ListenAddress=127.0.0.1 -o "AuthorizedKeysFile=$PWD/user_key.pub" -o StrictModes=no -o PasswordAuthentication=no

echo "test-host $(<host_key.pub)" >known_hosts
cat >ssh_config <<END
Host test-host
  HostName 127.0.0.1
  Port $(publish_port 22)
  User tester
  HostKeyAlias test-host
  UserKnownHostsFile $PWD/known_hosts
  IdentityFile $PWD/user_key
  IdentitiesOnly yes
END
echo "TSUGI_TEST_SSH_CONFIG=$PWD/ssh_config"
