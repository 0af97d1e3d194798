# tinker-cookbook requires tml-renderers, which only its vendor's own models use, and which not every index has
# in a version that is new enough. requirements.txt lists what it needs besides.
uv pip install --quiet --no-deps tinker-cookbook==0.8.1
