AllCops:
  NewCops: enable
  SuggestExtensions: false
  TargetRubyVersion: 2.6
# A comment that starts with "#:" holds a method's type.
Layout/LeadingCommentSpace:
  Enabled: false
