"""A stand-in for SageMaker's HyperPod calls and for STS, on loopback, for the real boto3.

It follows botocore's service model and the Developer Guide. AWS does not publish the text of its errors, so that is
made up. Where AWS leaves a behaviour open, it takes the one that is harder on a client.
"""
