FROM python:3.14-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.lock '/source[fast]' \
    && rm -rf /source \
    && useradd --create-home --uid 10001 swarmsweep

# The scheduler runs under its caller's user id, which has no name or home in the image.
ENV USER=swarmsweep MPLCONFIGDIR=/tmp/matplotlib PYTHONUNBUFFERED=1

USER swarmsweep
WORKDIR /home/swarmsweep
ENTRYPOINT ["swarmsweep"]
CMD ["worker"]
