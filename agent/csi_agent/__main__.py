import sys

from csi_agent.cli import main

sys.exit(main())
