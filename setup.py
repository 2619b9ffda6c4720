"""One ament_python package that plain pip also installs. colcon needs the metadata to be here."""

from glob import glob

from setuptools import find_packages, setup

NAME = "pe_bringup"

setup(
    name=NAME,
    version="0.1.0",
    description="Multi-robot pursuit and evasion for ROS 2: train in seconds, play in Gazebo",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={
        "pe_core.policies": ["shipped/*.safetensors"],
        "pe_ros": ["profiles/*.xml"],
        "pe_analysis.bag": ["page/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        (f"share/{NAME}/rviz", glob("rviz/*.rviz")),
        (f"share/{NAME}/worlds", glob("worlds/*")),
        (f"lib/{NAME}", glob("nodes/*_node")),
    ],
    entry_points={"console_scripts": ["pe = pe_bringup.cli:main", "pe-node = pe_bringup.node_entry:main"]},
    install_requires=[
        "av>=12",
        "bytecode>=0.16",
        "click>=8.1",
        "filelock>=3.13",
        "gymnasium>=1.0",
        "jinja2>=3.1",
        "joblib>=1.3",
        "lz4>=4.0",
        "matplotlib>=3.6",
        "mcap>=1.6",
        "numba>=0.59",
        "numpy>=1.26",
        "onnx>=1.15",
        "onnxruntime>=1.17",
        "pettingzoo>=1.24",
        "pillow>=10.3",
        "psutil>=5.9",
        "pyarrow>=16",
        "pyarrow<26; python_version < '3.13'",  # later ones need NumPy 2, and do not declare it
        "pydantic>=2.7",
        "rosbags>=0.10",
        "ruamel.yaml>=0.17",
        "safetensors>=0.4",
        "scipy>=1.11",
        "tensorboardX>=2.6",
        "threadpoolctl>=3.1",
        "torch>=2.5",
        "tqdm>=4.66",
        "transforms3d>=0.4.2",
        "zstandard>=0.22",
    ],
    extras_require={
        # A community build of ROS 2 Kilted, for machines with no ROS. Leave it out beside a system ROS 2.
        "ros": [
            "ros-rclpy[fastrtps]==9.1.2",
            "ros-diagnostic-msgs==5.5.1",
            "ros-geometry-msgs==5.5.1",
            "ros-nav-msgs==5.5.1",
            "ros-rosgraph-msgs==2.3.0",
            "ros-sensor-msgs==5.5.1",
            "ros-std-msgs==5.5.1",
            "ros-std-srvs==5.5.1",
            "ros-visualization-msgs==5.5.1",
        ],
        # Beside a system ROS 2, by its name. Ubuntu 24.04's messages are compiled against NumPy 1.
        "jazzy": ["numpy<2"],
        "kilted": ["numpy<2"],
        "lyrical": [],
        "torchrl": ["torchrl>=0.10"],
        "benchmarl": ["benchmarl>=1.5"],
        "cuda": ["numba-cuda[cu13]>=0.30"],
        "sweep": ["ray>=2.60"],
        "dev": [
            # BenchMARL, with the TorchRL and torchvision that leave the torch of environment.yml in place.
            "benchmarl==1.5.2",
            "torchrl==0.11.1",
            "torchvision==0.25.0",
            "catkin_pkg>=1.0",  # for the generators that build tf2_msgs in the tests
            "hypothesis>=6.100",
            "import-linter==2.18",
            "mypy==2.5.0",
            "numba-cuda[cu13]==0.30.4",  # compiles each game for a GPU, and needs none for that
            "playwright>=1.45",
            "pytest>=8",
            "pytest-xdist>=3.5",
            "ruff==0.17.8",
        ],
    },
)
