# A CPU head, and GPU workers that exist only while a job needs them.
# From the repository's root: ray up cluster/aws.yaml
cluster_name: gozero
auth_mode: token
max_workers: 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config: &node
      InstanceType: m7a.2xlarge
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: {Name: gozero}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g6.2xlarge

file_mounts:
  ~/gozero: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:
  - sudo apt-get update -qq
  - sudo apt-get -o DPkg::Lock::Timeout=600 install -y -qq diamond-aligner python3-venv
  - python3 -m venv ~/venv
  - ~/venv/bin/pip install --quiet --constraint ~/gozero/constraints.txt ~/gozero
  - grep -q venv/bin ~/.bashrc || echo 'export PATH=$HOME/venv/bin:$PATH' >> ~/.bashrc
head_setup_commands:
  # The autoscaler needs it, in the version that suits s3fs.
  - ~/venv/bin/pip install --quiet --constraint ~/gozero/constraints.txt boto3

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
