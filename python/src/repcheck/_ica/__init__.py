"""What are the independent sources?"""
